import { Cog, CornerDownRight, Globe, User } from "lucide-react";
import type { ReactNode } from "react";
import { Highlight } from "@/text/Quote";
import { Name, Untrusted } from "@/text/Untrusted";
import { Disclosure } from "@/ui/Disclosure";
import { plural } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Tag } from "@/ui/Tag";
import { Attachment } from "./Attachments";
import { Entry } from "./Entry";
import { provenanceOf, type ContentEvent } from "./events";
import { FoldedText, FoldedValue } from "./folding";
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
    if (score === null) return <FoldedText key={index}>{text}</FoldedText>;
    return (
      <span key={index} title={`Detector score ${score.toFixed(2)}`}>
        <Highlight flagged>{text}</Highlight>
      </span>
    );
  });
}

interface Props {
  conversation: string;
  event: ContentEvent;
  /** The way to what was left out. */
  rest: ReactNode;
}

/** A message or a tool's result. */
export function ContentEntry({ conversation, event, rest }: Props) {
  const [tone, label] = provenanceOf(event);
  const { scan, texts, attachments } = event;
  const marked = texts.some(({ segments }) => segments.some(({ score }) => score !== null));
  const isEmpty = texts.length === 0 && attachments.length === 0;
  const head = (
    <>
      <strong>{label}</strong>
      {event.type === "result" && (
        <span>
          {event.failed ? "an error from" : "from"} <Name>{event.tool}</Name>
        </span>
      )}
      {event.type === "message" && event.source && (
        <span>
          from <Untrusted>{event.source}</Untrusted>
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
      event={event}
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
      {attachments.map((attachment, index) => (
        <Attachment
          key={index}
          attachment={attachment}
          address={`/v1/conversations/${encodeURIComponent(conversation)}/events/${event.seq}/attachments/${index}`}
        />
      ))}
      {event.type === "result" &&
        event.value !== null &&
        (texts.length === 0 ? (
          <FoldedValue value={event.value} />
        ) : (
          <Disclosure label={event.shortened ? "The result's structure" : "The whole result"}>
            <FoldedValue value={event.value} />
          </Disclosure>
        ))}
      {isEmpty && (event.type === "message" || event.value === null) && (
        <div className="muted">
          {event.type === "result"
            ? "The tool returned nothing."
            : event.source
              ? "The gate did not see it."
              : "It is empty."}
        </div>
      )}
      {rest}
      {marked && (
        <div>
          <Link to="/conversations/" params={{ passage: `${conversation}:${event.seq}` }}>
            Who else read this
          </Link>
        </div>
      )}
    </Entry>
  );
}
