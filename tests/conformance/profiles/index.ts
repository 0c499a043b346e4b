import type { Profile } from "../profile.ts";
import { claude } from "./claude.ts";

export const PROFILES: Profile[] = [claude];
