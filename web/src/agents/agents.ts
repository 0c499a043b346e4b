import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Agent } from "../api/types";

export const AGENTS = "agents";

export const useAgents = () => useQuery({ queryKey: [AGENTS], queryFn: () => unwrap(api.GET("/api/agents")) });

export const hasSignIn = ({ sign_in }: Agent) => sign_in.keys.length > 0 || sign_in.login_command !== null;
