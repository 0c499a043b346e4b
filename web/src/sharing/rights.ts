import type { Instance } from "../api/types";

/** The server decides. This only keeps the portal from offering what would be refused. */
export const may = ({ rights }: Instance, right: Instance["rights"][number]) => rights.includes(right);
