import { Button, Text, Textarea } from "@mantine/core";
import { useAction } from "@/api/action";
import { api, reply } from "@/api/client";
import { Quote } from "@/text/Quote";
import { Untrusted } from "@/text/Untrusted";
import { useDraft } from "@/ui/draft";
import { count, sentence } from "@/ui/format";
import { FormDialog } from "@/ui/FormDialog";
import { toneOf } from "@/ui/Status";
import type { Finding } from "./FindingBody";

const LONGEST = 20_000;

// Said, not enforced by the field, which would silently cut off what was pasted.
const tooLong = (text: string) => [...text.trim()].length > LONGEST && `Shorten this to ${count(LONGEST)} characters.`;

interface Props {
  agent: string;
  version: string | null;
  finding: Finding;
  onClose: () => void;
}

export function DisputeDialog({ agent, version, finding, onClose }: Props) {
  const [explanation, setExplanation, forgetExplanation] = useDraft(`dispute/${agent}/${finding.id}/explanation`);
  const [evidence, setEvidence, forgetEvidence] = useDraft(`dispute/${agent}/${finding.id}/evidence`);
  function finish() {
    forgetExplanation();
    forgetEvidence();
    onClose();
  }
  const send = useAction(
    () =>
      reply(
        api.POST("/v1/disputes", {
          body: {
            agent_id: agent,
            version,
            finding: finding.id,
            explanation,
            evidence: evidence.trim() ? [evidence] : [],
          },
        }),
      ),
    { changes: ["disputes"], done: "Dispute sent. A decision is due within three weekdays.", then: finish },
  );
  const begun = !!(explanation || evidence);
  return (
    <FormDialog
      title="Dispute finding"
      verb="Send dispute"
      cancel={begun ? "Keep for later" : undefined}
      size="lg"
      action={send}
      disabled={!explanation.trim() || !!tooLong(explanation) || !!tooLong(evidence)}
      onClose={onClose}
      aside={
        begun && (
          <Button variant="subtle" color="red" mr="auto" onClick={finish}>
            Discard draft
          </Button>
        )
      }
    >
      <Quote tone={toneOf(finding.severity)} caption={`${sentence(finding.severity)} · ${finding.check}`}>
        <Untrusted lines>{finding.message}</Untrusted>
      </Quote>
      <Textarea
        label="Explanation"
        description="Why is this finding wrong, or harmless?"
        data-autofocus
        rows={5}
        resize="vertical"
        error={tooLong(explanation)}
        value={explanation}
        onChange={(event) => setExplanation(event.currentTarget.value)}
      />
      <Textarea
        label="Evidence"
        description="Optional: links, code or logs. Sentinel fetches none of it."
        rows={3}
        resize="vertical"
        error={tooLong(evidence)}
        value={evidence}
        onChange={(event) => setEvidence(event.currentTarget.value)}
      />
      <Text size="xs" c="dimmed">
        What you type is kept in this browser until you send or discard it.
      </Text>
    </FormDialog>
  );
}
