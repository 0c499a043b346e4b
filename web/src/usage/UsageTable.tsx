import "./usage.css";
import type { ReactNode } from "react";
import type { UsageGroup, UsageTotal } from "../api/types";
import { formatCost, formatCount, omission, TOKEN_KINDS } from "./figures";

export function Totals({ total }: { total: UsageTotal }) {
  return (
    <dl className="totals">
      <div className="totals-cost">
        <dt>Estimated cost</dt>
        <dd>
          {formatCost(total)} <span className="hint">{omission(total)}</span>
        </dd>
      </div>
      <div>
        <dt>Responses</dt>
        <dd>{formatCount(total.responses)}</dd>
      </div>
      {TOKEN_KINDS.map(([kind, label]) => (
        <div key={kind}>
          <dt>{label} tokens</dt>
          <dd>{formatCount(total[`${kind}_tokens`])}</dd>
        </div>
      ))}
    </dl>
  );
}

interface UsageTableProps {
  heading: string;
  groups: UsageGroup[];
  name(group: UsageGroup): ReactNode;
}

const keyOf = ({ day, user, project, instance, agent_type, model }: UsageGroup) =>
  JSON.stringify([day, user?.id, project?.id, instance?.id, agent_type, model]);

export function UsageTable({ heading, groups, name }: UsageTableProps) {
  return (
    <table className="figures">
      <thead>
        <tr>
          <th scope="col">{heading}</th>
          <th scope="col">Responses</th>
          {TOKEN_KINDS.map(([kind, label]) => (
            <th key={kind} scope="col">
              {label}
            </th>
          ))}
          <th scope="col">Estimated cost</th>
        </tr>
      </thead>
      <tbody>
        {groups.map((group) => (
          <tr key={keyOf(group)}>
            <th scope="row">{name(group)}</th>
            <td data-label="Responses">{formatCount(group.responses)}</td>
            {TOKEN_KINDS.map(([kind, label]) => (
              <td key={kind} data-label={label}>
                {formatCount(group[`${kind}_tokens`])}
              </td>
            ))}
            <td data-label="Estimated cost">
              {formatCost(group)}
              <div className="hint">{omission(group)}</div>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
