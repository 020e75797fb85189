import { notifications } from "@mantine/notifications";
import { useMutation, useQueryClient } from "@tanstack/react-query";

interface Options<Result> {
  /** The first words of the query keys that it affects. They are read again even if it fails, to show why. */
  changes: string[];
  /** What to tell the person once it is done. */
  done?: string;
  then?: (result: Result) => void;
}

export function useAction<Result>(act: () => Promise<Result>, { changes, done, then }: Options<Result>) {
  const cache = useQueryClient();
  return useMutation({
    mutationFn: act,
    onSuccess: (result) => {
      if (done) notifications.show({ message: done, role: "status" });
      then?.(result);
    },
    onSettled: () => [...changes, "waiting"].forEach((topic) => void cache.invalidateQueries({ queryKey: [topic] })),
  });
}
