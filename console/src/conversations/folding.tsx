/** Long content is folded, so that one result does not bury the events after it. */

import { Button } from "@mantine/core";
import { useState } from "react";
import { Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { plural } from "@/ui/format";
import styles from "./timeline.module.css";

const LONG = 1500;
const MANY_LINES = 25;
const [HEAD, TAIL] = [500, 200];

function Toggle({ open, onClick, children }: { open: boolean; onClick: () => void; children: string }) {
  return (
    <Button size="compact-xs" variant="default" className={styles.fold} aria-expanded={open} onClick={onClick}>
      {open ? "Fold" : children}
    </Button>
  );
}

/** Its two ends, until it is opened. */
export function FoldedText({ children: text }: { children: string }) {
  const [open, setOpen] = useState(false);
  const characters = text.length > LONG ? Array.from(text) : [];
  if (characters.length <= LONG) return <Untrusted lines>{text}</Untrusted>;
  return (
    <>
      <Untrusted lines>{open ? text : characters.slice(0, HEAD).join("")}</Untrusted>
      <Toggle open={open} onClick={() => setOpen(!open)}>
        {`Show ${plural(characters.length - HEAD - TAIL, "more character")}`}
      </Toggle>
      {!open && <Untrusted lines>{characters.slice(-TAIL).join("")}</Untrusted>}
    </>
  );
}

export function FoldedValue({ value, as: View = Value }: { value: unknown; as?: typeof Value }) {
  const [open, setOpen] = useState(false);
  const written = JSON.stringify(value ?? null, null, 1);
  if (written.length <= LONG && written.split("\n").length <= MANY_LINES) return <View value={value} />;
  return (
    <div>
      <div className={open ? undefined : styles.folded}>
        <View value={value} />
      </div>
      <Toggle open={open} onClick={() => setOpen(!open)}>
        Unfold
      </Toggle>
    </div>
  );
}
