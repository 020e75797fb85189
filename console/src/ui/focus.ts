import { useEffect, useState } from "react";

/** For a dialog that exists only while it is open: on closing, the focus goes back to where it came from. */
export function useReturnFocus(): void {
  const [opener] = useState(() => document.activeElement);
  useEffect(
    () => () => {
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    },
    [opener],
  );
}
