import { useMutation } from "@tanstack/react-query";
import { queryClient } from "./cache";

/** Fetches the list that `usePages` knows by this name again. */
export const reload = (list: string) => queryClient.invalidateQueries({ queryKey: [list] });

/** A call that changes a list. It is forgotten with its form, since what it sent or got may be a secret. */
export function useChange<Input, Output>(list: string, call: (input: Input) => Promise<Output>) {
  return useMutation({ mutationFn: call, onSuccess: () => reload(list), gcTime: 0 });
}
