import { notifications } from "@mantine/notifications";
import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useRef } from "react";

interface Options<Result> {
  /** The first words of the query keys that it affects. They are read again even if it fails, to show why. */
  changes: string[];
  /** What to tell the person once it is done. */
  done?: string;
  then?: (result: Result) => void;
}

export function useAction<Result>(act: () => Promise<Result>, { changes, done, then }: Options<Result>) {
  const cache = useQueryClient();
  const underWay = useRef(false);
  const mutation = useMutation({
    mutationFn: act,
    onSuccess: (result) => {
      if (done) notifications.show({ message: done, role: "status" });
      then?.(result);
    },
    onSettled: () => {
      underWay.current = false;
      [...changes, "waiting"].forEach((topic) => void cache.invalidateQueries({ queryKey: [topic] }));
    },
  });
  return {
    ...mutation,
    // `isPending` comes only with the next render, and a double click is quicker than that.
    mutate() {
      if (underWay.current) return;
      underWay.current = true;
      mutation.mutate();
    },
  };
}
