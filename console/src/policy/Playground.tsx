import { Button, Checkbox, Group, Loader, Stack, Text } from "@mantine/core";
import { getHotkeyHandler } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { FlaskConical, Play } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { api, reply, type Schema } from "@/api/client";
import { useDraft } from "@/ui/draft";
import { FormDialog } from "@/ui/FormDialog";
import { Failure } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { Empty } from "@/ui/states";
import styles from "./policy.module.css";
import { Rehearsal } from "./Rehearsal";

export function Playground({ policy }: { policy: Schema["PolicyInForce"] }) {
  const [yaml, setYaml, reset] = useDraft("scenario", policy.example_scenario);
  const [detector, setDetector] = useState(true);
  const [discarding, setDiscarding] = useState(false);
  const editor = useRef<HTMLTextAreaElement>(null);
  const stopper = useRef<AbortController>(undefined);
  const run = useMutation({
    mutationFn: (what: "scenario" | "probes") => {
      const { signal } = (stopper.current = new AbortController());
      return reply(
        what === "probes"
          ? api.POST("/v1/playground/probes", { body: { detector }, signal })
          : api.POST("/v1/playground/scenarios", { body: { yaml, detector }, signal }),
      );
    },
  });
  // The server stops a run whose request has gone.
  useEffect(() => () => stopper.current?.abort(), []);
  const stop = () => {
    stopper.current?.abort();
    run.reset();
  };
  const start = (what: "scenario" | "probes") => !run.isPending && run.mutate(what);

  function showLine(line: number) {
    const lines = yaml.split("\n");
    const from = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    editor.current?.focus();
    editor.current?.setSelectionRange(from, from + (lines[line - 1]?.length ?? 0));
  }

  return (
    <div className={styles.playground}>
      <Panel
        title="Scenario"
        about="The live rules, schemas and badges decide. No tool is run."
        actions={
          yaml !== policy.example_scenario && (
            <Button size="compact-xs" variant="subtle" onClick={() => setDiscarding(true)}>
              Back to the example
            </Button>
          )
        }
      >
        <Stack gap="sm">
          <div className={styles.editor}>
            {/* An unseen copy, which wraps as the field does, gives it its height and its line numbers. */}
            <pre aria-hidden>
              {yaml.split("\n").map((line, index) => (
                <span key={index} data-line={index + 1} data-text={line} />
              ))}
            </pre>
            <textarea
              ref={editor}
              aria-label="Scenario, in YAML"
              spellCheck={false}
              autoCapitalize="off"
              value={yaml}
              onChange={(event) => setYaml(event.currentTarget.value)}
              onKeyDown={getHotkeyHandler([["mod+Enter", () => start("scenario")]])}
            />
          </div>
          <Group gap="xs">
            <Button leftSection={<Play size={14} />} disabled={run.isPending} onClick={() => start("scenario")}>
              Run scenario
            </Button>
            <Button variant="default" disabled={run.isPending} onClick={() => start("probes")}>
              Run the probe suite
            </Button>
            <Checkbox
              ml="auto"
              label="With the detector"
              checked={detector}
              onChange={(event) => setDetector(event.currentTarget.checked)}
            />
          </Group>
        </Stack>
      </Panel>
      <Stack>
        <Failure error={run.error} title="It could not be run" />
        {run.data && <Rehearsal rehearsal={run.data} onLine={run.variables === "scenario" ? showLine : undefined} />}
        {run.isPending && (
          <Panel>
            <Stack align="center" py={48} gap="sm" role="status">
              <Loader size="sm" />
              <Text>
                {run.variables === "probes"
                  ? "Running the probe suite. It can take a minute."
                  : "Running the scenario…"}
              </Text>
              <Button size="xs" variant="default" onClick={stop}>
                Stop
              </Button>
            </Stack>
          </Panel>
        )}
        {run.isIdle && (
          <Panel>
            <Empty icon={FlaskConical} title="Nothing has been run yet">
              A scenario scripts a conversation and says what the gate should answer. The probe suite plays
              Sentinel&rsquo;s own attacks, on a configuration of its own.
            </Empty>
          </Panel>
        )}
      </Stack>
      {discarding && (
        <FormDialog
          title="Discard your scenario"
          verb="Discard it"
          cancel="Keep it"
          danger
          action={{
            mutate() {
              reset();
              setDiscarding(false);
            },
            isPending: false,
            error: null,
          }}
          onClose={() => setDiscarding(false)}
        >
          <Text>The example takes its place. What you wrote is kept nowhere else.</Text>
        </FormDialog>
      )}
    </div>
  );
}
