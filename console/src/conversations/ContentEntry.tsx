import { Cog, CornerDownRight, Globe, User } from "lucide-react";
import { Highlight } from "@/text/Quote";
import { Name, Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { Disclosure } from "@/ui/Disclosure";
import { plural } from "@/ui/format";
import { Tag } from "@/ui/Tag";
import { Entry } from "./Entry";
import { provenanceOf, type ContentEvent } from "./events";
import styles from "./timeline.module.css";

const ICONS = { SYSTEM: Cog, USER_INPUT: User, UNTRUSTED_CONTEXT: Globe };
const SCANS = {
  clean: ["neutral", "Not flagged"],
  flagged: ["bad", "Flagged"],
  cleared: ["info", "Flag cleared"],
  unscanned: ["warn", "Not scanned"],
  incomplete: ["warn", "Not fully scanned"],
} as const;

function Segments({ segments }: { segments: ContentEvent["texts"][number]["segments"] }) {
  return segments.map(({ text, score, omitted }, index) => {
    if (omitted > 0) return <Tag key={index}>{plural(omitted, "character")} left out</Tag>;
    if (score === null)
      return (
        <Untrusted key={index} lines>
          {text}
        </Untrusted>
      );
    return (
      <span key={index} title={`Detector score ${score.toFixed(2)}`}>
        <Highlight flagged>{text}</Highlight>
      </span>
    );
  });
}

/** A message or a tool's result. */
export function ContentEntry({ event }: { event: ContentEvent }) {
  const [tone, label] = provenanceOf(event);
  const { scan, texts } = event;
  const head = (
    <>
      <strong>{label}</strong>
      {event.type === "result" && (
        <span>
          {event.failed ? "an error from" : "from"} <Name>{event.tool}</Name>
        </span>
      )}
      {event.private && <Tag tone="info">Private</Tag>}
      {scan && (
        <Tag tone={SCANS[scan.state][0]}>
          {SCANS[scan.state][1]}
          {scan.score !== null && ` · ${scan.score.toFixed(2)}`}
        </Tag>
      )}
    </>
  );
  return (
    <Entry
      icon={event.type === "result" ? CornerDownRight : ICONS[event.provenance]}
      tone={tone}
      at={event.at}
      head={head}
    >
      {texts.length > 0 && (
        <div className={styles.texts}>
          {texts.map(({ path, segments }, index) => (
            <div key={index}>
              {path && (
                <small>
                  <Name>{path}</Name>
                </small>
              )}
              <div>
                <Segments segments={segments} />
              </div>
            </div>
          ))}
        </div>
      )}
      {event.more_texts > 0 && <div className="muted">And {plural(event.more_texts, "more text")}.</div>}
      {event.type === "result" &&
        (texts.length === 0 ? (
          <Value value={event.value} />
        ) : (
          <Disclosure label="The whole result">
            <Value value={event.value} />
          </Disclosure>
        ))}
    </Entry>
  );
}
