import { ShieldCheck, ShieldOff } from "lucide-react";
import { sentence } from "@/ui/format";
import { Tag, type Tone } from "@/ui/Tag";

const TONES = new Map<string | null, Tone>([
  ["premium", "good"],
  ["standard", "info"],
  ["basic", "warn"],
]);

export const badgeTone = (badge: string | null): Tone => TONES.get(badge) ?? "bad";

export function Badge({ badge }: { badge: string }) {
  const held = TONES.has(badge);
  return (
    <Tag tone={badgeTone(badge)}>
      {held ? <ShieldCheck size={13} /> : <ShieldOff size={13} />}
      {held ? sentence(badge) : "No badge"}
    </Tag>
  );
}
