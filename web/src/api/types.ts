import type { components } from "./schema.gen";

type Schemas = components["schemas"];

export type Agent = Schemas["Agent"];
export type ApiToken = Schemas["ApiToken"];
export type AuditEvent = Schemas["AuditEvent"];
export type Boundary = Schemas["Boundary"];
export type Decision = Schemas["Decision"];
export type EventBody = Schemas["EventBody"];
export type Instance = Schemas["Instance"];
export type NewInstance = Schemas["NewInstance"];
export type NewToken = Schemas["NewToken"];
export type NewUser = Schemas["NewUser"];
export type PermissionRequest = Schemas["PermissionRequest"];
export type Person = Schemas["Person"];
export type Problem = Schemas["Problem"];
export type Scope = Schemas["Scope"];
export type ServerEvent = Schemas["Event"];
export type SignedIn = Schemas["SignedIn"];
export type TerminalClientMessage = Schemas["TerminalClientMessage"];
export type TerminalServerMessage = Schemas["TerminalServerMessage"];
export type User = Schemas["User"];
export type UserChange = Schemas["UserChange"];
