// This runs long before the rest has reached a slow phone. A request's data, and a new cookie if that is needed first,
// then travel beside the script and not after it.
import { begin } from "./api/send";
import { linkedRequest } from "./approvals/landing";

if (linkedRequest()) {
  begin("/api/me");
  begin(`/api/permissions/${linkedRequest()}`);
}

void import("./main");
