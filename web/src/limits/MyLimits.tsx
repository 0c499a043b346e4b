import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { Row, Section } from "../ui/Page";
import { FIELDS, isReached, standing } from "./fields";

/** Shown only where an admin has set some. */
export function MyLimits() {
  const quota = useQuery({ queryKey: ["quota"], queryFn: () => unwrap(api.GET("/api/me/quota")) }).data;
  const set = FIELDS.filter(({ key }) => typeof quota?.limits[key] === "number");
  if (!quota || set.length === 0) return null;
  return (
    <Section title="Your limits" about="An admin sets them, and can raise them for you alone.">
      <ul className="rows" aria-label="Your limits">
        {set.map((field) => (
          <Row key={field.key} title={field.label} detail={standing(field, quota)}>
            {isReached(field, quota) && <span className="tag tag-warning">reached</span>}
          </Row>
        ))}
      </ul>
    </Section>
  );
}
