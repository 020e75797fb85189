import { Button } from "@mantine/core";
import { useTimeout } from "@mantine/hooks";
import { useQueryClient } from "@tanstack/react-query";
import { ArrowDown } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useAction } from "@/api/action";
import { api, byId, reply } from "@/api/client";
import { Name } from "@/text/Untrusted";
import { Key } from "@/ui/Key";
import { Failure } from "@/ui/Notice";
import { useShortcuts } from "@/ui/shortcuts";
import type { Approval } from "./approval";
import styles from "./case.module.css";
import { GrantDialog, RejectDialog } from "./dialogs";
import { Outcome } from "./Outcome";

/** A click or a key that lands this soon after a call appeared was meant for something else. */
const SETTLING = 600;

interface Props {
  approval: Approval;
  /** Of the call that is on screen. */
  digest: string | null;
  state: Approval["state"];
  /** The evidence points to an attack, so Approve is not the button that stands out. */
  suspect: boolean;
  /** The end of the arguments is out of view. */
  cutOff: boolean;
  onNext?: () => void;
}

export function Decision({ approval, digest, state, suspect, cutOff, onNext }: Props) {
  const cache = useQueryClient();
  const [dialog, setDialog] = useState<"reject" | "grant">();
  const [settled, setSettled] = useState(false);
  const [aimed, setAimed] = useState(false);
  useTimeout(() => setSettled(true), SETTLING, { autoInvoke: true });
  const approveButton = useRef<HTMLButtonElement>(null);

  const outcome = useRef<HTMLDivElement>(null);

  const show = (decided: Approval) => cache.setQueryData(["approvals", "one", decided.id], decided);
  const approve = useAction(
    () => reply(api.POST("/v1/approvals/{id}/approve", { ...byId(approval.id), body: { digest: digest ?? "" } })),
    { changes: ["approvals"], then: show },
  );

  const open = state === "pending" || state === "approved";
  const mayApprove = state === "pending" && digest !== null && !approval.cannot_approve;
  const mayGrant = approval.grantable && (mayApprove || state === "approved" || state === "used");
  useEffect(() => {
    // The button that had the focus has gone.
    if (!mayApprove && !dialog && document.activeElement === document.body)
      outcome.current?.focus({ preventScroll: true });
  }, [mayApprove, dialog]);
  useShortcuts({
    // No single key approves: this one only leads to the button.
    a: () => approveButton.current?.focus({ preventScroll: true }),
    r: () => open && setDialog("reject"),
    g: () => mayGrant && setDialog("grant"),
  });

  return (
    <footer className={styles.decision}>
      <Failure error={approve.error} title="Your approval was not confirmed" />
      <div ref={outcome} role="status" tabIndex={-1} className={styles.outcome}>
        <Outcome approval={approval} state={state} />
      </div>
      {mayApprove && cutOff && (
        <div className={styles.cutOff}>
          <ArrowDown size={14} /> The arguments go on below. Read to their end.
        </div>
      )}
      <div className={styles.buttons}>
        <div className={styles.hint}>
          {mayApprove && aimed ? (
            <strong>
              Enter approves this <Name>{approval.tool}</Name> call.
            </strong>
          ) : (
            mayApprove &&
            `Approving covers this exact call, once.${approval.required > 1 ? ` It takes ${approval.required} approvers.` : ""}`
          )}
        </div>
        {onNext && (
          <Button
            data-slot="next"
            variant={mayApprove ? "subtle" : "filled"}
            aria-keyshortcuts="J"
            rightSection={<Key>J</Key>}
            onClick={onNext}
          >
            {mayApprove ? "Skip" : "Next"}
          </Button>
        )}
        {mayGrant && (
          <Button
            data-slot="grant"
            variant="default"
            aria-keyshortcuts="G"
            rightSection={<Key>G</Key>}
            onClick={() => setDialog("grant")}
          >
            Grant
          </Button>
        )}
        {open && (
          <Button
            data-slot="reject"
            variant={suspect && mayApprove ? "filled" : "default"}
            color="red"
            aria-keyshortcuts="R"
            rightSection={<Key>R</Key>}
            onClick={() => setDialog("reject")}
          >
            Reject
          </Button>
        )}
        {mayApprove && (
          <Button
            ref={approveButton}
            data-slot="approve"
            variant={suspect ? "default" : "filled"}
            aria-keyshortcuts="A"
            rightSection={<Key>{aimed ? "↵" : "A"}</Key>}
            disabled={!settled}
            loading={approve.isPending}
            onFocus={(event) => setAimed(event.currentTarget.matches(":focus-visible"))}
            onBlur={() => setAimed(false)}
            onKeyDownCapture={(event) => {
              if (event.repeat && event.key === "Enter") event.preventDefault();
              // Any other shortcut ends the aim, or its dialog would hand the focus back to this button.
              if (/^[^a ]$/i.test(event.key)) outcome.current?.focus({ preventScroll: true });
            }}
            // A dialog takes the focus a moment after it opens, and until then Enter would land here.
            onClick={() => !dialog && approve.mutate()}
          >
            Approve
          </Button>
        )}
      </div>
      {dialog === "reject" && (
        <RejectDialog approval={approval} open={open} onClose={() => setDialog(undefined)} onDone={show} />
      )}
      {dialog === "grant" && <GrantDialog approval={approval} onClose={() => setDialog(undefined)} />}
    </footer>
  );
}
