import type { Profile } from "../profile.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";

export const PROFILES: Profile[] = [claude, codex, opencode, gemini];
