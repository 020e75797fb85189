import { ActionIcon, Button, Group, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Keyboard, LogOut, Moon, Sun } from "lucide-react";
import { signOut, useSession } from "@/session/session";
import { Untrusted } from "@/text/Untrusted";
import { Failure } from "@/ui/Notice";
import styles from "./shell.module.css";

function ThemeSwitch() {
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const label = `Use the ${other} theme`;
  // Choosing what the system has means following the system again.
  const choose = () => setColorScheme(matchMedia(`(prefers-color-scheme: ${other})`).matches ? "auto" : other);
  return (
    <ActionIcon variant="default" size={30} aria-label={label} title={label} onClick={choose}>
      {other === "dark" ? <Moon size={15} /> : <Sun size={15} />}
    </ActionIcon>
  );
}

export function Account({ onHelp }: { onHelp?: () => void }) {
  const session = useSession();
  const roles = session.roles.map(
    (role) => role + (role in session.teams ? ` for ${session.teams[role]?.join(" and ")}` : ""),
  );
  const leave = useMutation({
    mutationFn: signOut,
    onSuccess: () => location.replace("/sign-in/"),
  });
  return (
    <div className={styles.account}>
      <div>
        <strong>
          <Untrusted>{session.name}</Untrusted>
        </strong>
        <div className="muted">
          <Untrusted>{roles.join(", ")}</Untrusted>
        </div>
      </div>
      <Failure error={leave.error} title="Still signed in" />
      <Group gap={6} wrap="nowrap">
        <Button
          variant="default"
          size="xs"
          flex={1}
          leftSection={<LogOut size={14} />}
          loading={leave.isPending}
          onClick={() => leave.mutate()}
        >
          Sign out
        </Button>
        <ThemeSwitch />
        {onHelp && (
          <ActionIcon
            variant="default"
            size={30}
            aria-label="Keyboard shortcuts"
            title="Keyboard shortcuts"
            onClick={onHelp}
          >
            <Keyboard size={15} />
          </ActionIcon>
        )}
      </Group>
    </div>
  );
}
