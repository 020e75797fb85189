import type { Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import styles from "./ui.module.css";

export function Reasons({ reasons }: { reasons: Schema["Reason"][] }) {
  return (
    <ul className={`plain ${styles.reasons}`}>
      {reasons.map((reason, index) => (
        <li key={index}>
          <strong>
            <Name>{reason.rule}</Name>
          </strong>{" "}
          <span className="muted">
            <Untrusted>{reason.message}</Untrusted>
          </span>
        </li>
      ))}
    </ul>
  );
}
