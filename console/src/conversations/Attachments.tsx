import { Button, Group } from "@mantine/core";
import { Paperclip } from "lucide-react";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { Name } from "@/text/Untrusted";
import { plural } from "@/ui/format";
import styles from "./timeline.module.css";

// The server hands any other type over as a file.
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;
const NOUNS = new Map([
  ["image", "An image"],
  ["audio", "Audio"],
  ["video", "A video"],
]);

/** Something that is not text. Its bytes are fetched only on request, since reading them is audited. */
export function Attachment({ attachment, address }: { attachment: Schema["Attachment"]; address: string }) {
  const [shown, setShown] = useState(false);
  const { bytes } = attachment;
  const type = attachment.media_type ?? "";
  return (
    <div>
      <Group gap={8}>
        <Paperclip size={14} />
        <span>
          {NOUNS.get(type.split("/")[0] ?? "") ?? "Something that is not text"}
          <span className="muted">
            {type && !type.endsWith("*") && (
              <>
                {" · "}
                <Name>{type}</Name>
              </>
            )}
            {" · "}
            {bytes === null ? "not stored" : plural(bytes, "byte")}
          </span>
        </span>
        {bytes !== null && PICTURE.test(type) && (
          <Button size="compact-xs" variant="default" aria-expanded={shown} onClick={() => setShown(!shown)}>
            {shown ? "Hide image" : "Show image"}
          </Button>
        )}
        {bytes !== null && (
          <Button size="compact-xs" variant="default" component="a" href={address} download>
            Save
          </Button>
        )}
      </Group>
      {shown && <img className={styles.picture} src={address} alt="What the tool returned" />}
    </div>
  );
}
