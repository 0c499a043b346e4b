import { useId } from "react";
import type { PermissionRequest, QuestionAnswer } from "../api/types";
import { Revealed } from "./ExactText";

/** The server has checked the fields that are typed here. */
interface Question {
  id: string;
  question: string;
  multi_select?: boolean;
  options?: { label: string; description?: unknown }[];
}

/** What a person has picked and typed so far, by the question's place. */
export type Replies = Record<number, Reply>;

interface Reply {
  picked: string[];
  own: string;
}

const NO_REPLY: Reply = { picked: [], own: "" };

export const questionsOf = ({ answerable, details }: PermissionRequest) =>
  answerable ? (details.questions as Question[]) : [];

export const answersOf = (questions: Question[], replies: Replies): QuestionAnswer[] =>
  questions.map(({ id }, place) => {
    const { picked, own } = replies[place] ?? NO_REPLY;
    return { question_id: id, values: [...new Set([...picked, own.trim()])].filter(Boolean) };
  });

interface QuestionFieldProps {
  question: Question;
  reply?: Reply;
  onChange(reply: Reply): void;
}

export function QuestionField({ question, reply = NO_REPLY, onChange }: QuestionFieldProps) {
  const name = useId();
  const several = question.multi_select;
  const toggled = (label: string) =>
    reply.picked.includes(label) ? reply.picked.filter((other) => other !== label) : [...reply.picked, label];
  return (
    <fieldset className="choices">
      <legend>
        <Revealed text={question.question} />
      </legend>
      {question.options?.map(({ label, description }) => (
        <label className="choice" key={label}>
          <input
            type={several ? "checkbox" : "radio"}
            name={name}
            checked={reply.picked.includes(label)}
            onChange={() => onChange(several ? { ...reply, picked: toggled(label) } : { picked: [label], own: "" })}
          />
          <span>
            <span className="choice-name">
              <Revealed text={label} />
            </span>
            <span className="hint">{typeof description === "string" && <Revealed text={description} />}</span>
          </span>
        </label>
      ))}
      <textarea
        className="input"
        rows={1}
        aria-label="Your own answer"
        placeholder="Your own answer"
        value={reply.own}
        onChange={({ target }) => onChange({ picked: several ? reply.picked : [], own: target.value })}
      />
    </fieldset>
  );
}

/** A settled request's questions, with the answers that it got. */
export function Answered({ request }: { request: PermissionRequest }) {
  return questionsOf(request).map(({ id, question }) => (
    <div key={id}>
      <dt>
        <Revealed text={question} />
      </dt>
      <dd>
        <Revealed
          text={request.answers.find(({ question_id }) => question_id === id)?.values.join(", ") ?? "No answer"}
        />
      </dd>
    </div>
  ));
}
