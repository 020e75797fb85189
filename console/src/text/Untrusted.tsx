import { memo } from "react";
import styles from "./text.module.css";
import { pieces } from "./visible";

interface Props {
  children: string;
  /** Keep line breaks. Otherwise they are shown as escapes. */
  lines?: boolean;
  mono?: boolean;
}

/** Text that someone else wrote. It stays text, hides nothing, and cannot reorder what stands around it. */
export const Untrusted = memo(function Untrusted({ children, lines, mono }: Props) {
  return (
    <bdi dir="ltr" className={mono ? `${styles.untrusted} mono` : styles.untrusted}>
      {pieces(children, lines).map((piece, index) =>
        "text" in piece ? (
          piece.text
        ) : (
          <span key={index} dir="ltr" className={styles.hidden} title="Characters that would not show" data-hidden>
            {piece.hidden}
          </span>
        ),
      )}
    </bdi>
  );
});

/** A name or an id, or a dash where there is none. */
export function Name({ children }: { children: string | null | undefined }) {
  return children == null ? <span className="muted">–</span> : <Untrusted mono>{children}</Untrusted>;
}
