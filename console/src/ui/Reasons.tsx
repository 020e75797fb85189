import { Stack } from "@mantine/core";
import type { Schema } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { Tag } from "./Tag";

export function Reasons({ reasons }: { reasons: Schema["Reason"][] }) {
  return (
    <Stack component="ul" className="plain" gap={6}>
      {reasons.map((reason, index) => (
        <li key={index}>
          <Tag>
            <Name>{reason.rule}</Name>
          </Tag>{" "}
          <Untrusted>{reason.message}</Untrusted>
        </li>
      ))}
    </Stack>
  );
}
