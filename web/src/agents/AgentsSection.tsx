import type { Agent } from "../api/types";
import { ServerText } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { hasSignIn, useAgents } from "./agents";
import { SignInButton } from "./SignInButton";

function standing({ available, authenticated, version, status_message }: Agent): string {
  if (!available) return status_message ?? "Not installed";
  const signedIn = authenticated === null ? "Sign-in unknown" : authenticated ? "Signed in" : "Not signed in";
  return version ? `${signedIn} · version ${version}` : signedIn;
}

export function AgentsSection() {
  return (
    <Section title="Agents" about="You sign in to each agent with your own account. Nobody else here can use it.">
      <Loaded query={useAgents()}>
        {({ items }) => (
          <ul className="rows" aria-label="Agents">
            {items.filter(hasSignIn).map((agent) => (
              <Row
                key={agent.agent_type}
                title={
                  <>
                    {agent.display_name}
                    {agent.unverified && <span className="tag tag-warning">unverified</span>}
                  </>
                }
                detail={
                  <>
                    <ServerText text={standing(agent)} />
                    {agent.available && agent.unverified && <p>{agent.unverified}</p>}
                  </>
                }
              >
                {agent.available && <SignInButton agent={agent} />}
              </Row>
            ))}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}
