import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { NewInstance } from "../api/types";

/** Long enough that typing a model or a branch asks once. */
const PAUSE_MS = 200;

/** What the server would make of this request. The last answer stays up until the next one is there. */
export function usePreview(body: NewInstance) {
  const text = JSON.stringify(body);
  const [settled, settle] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => settle(text), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return useQuery({
    queryKey: ["preview", settled],
    queryFn: () => unwrap(api.POST("/api/instances/preview", { body: JSON.parse(settled) as NewInstance })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
}
