import { Kbd, Modal, Stack, Switch, Table } from "@mantine/core";
import { useRouter } from "next/navigation";
import { useSession } from "@/session/session";
import { useShortcuts, useShortcutsOn } from "@/ui/shortcuts";
import { placesFor } from "./places";

const ON_APPROVALS = [
  ["J", "Next approval"],
  ["K", "Previous approval"],
  ["A", "Go to Approve; Enter then approves the call on screen"],
  ["R", "Reject, with a reason"],
  ["G", "Grant"],
];

export function ShortcutHelp({
  opened,
  onOpen,
  onClose,
}: {
  opened: boolean;
  onOpen: () => void;
  onClose: () => void;
}) {
  const router = useRouter();
  const places = placesFor(useSession());
  const [on, setOn] = useShortcutsOn();
  useShortcuts({
    "shift+?": onOpen,
    ...Object.fromEntries(places.map(({ path }, index) => [`${index + 1}`, () => router.push(path)])),
  });
  const rows = [
    ...(places[0]?.path === "/approvals/" ? ON_APPROVALS : []),
    [`1–${places.length}`, "Go to a page, in the menu's order"],
    ["/", "Search, on a page that has it"],
    ["Ctrl+Enter", "Send a form, or run a scenario"],
    ["?", "This list"],
  ];
  return (
    <Modal opened={opened} onClose={onClose} title="Keyboard shortcuts" size={500}>
      <Stack>
        <Table>
          <Table.Tbody>
            {rows.map(([key, does]) => (
              <Table.Tr key={key}>
                <Table.Th scope="row">
                  <Kbd size="sm">{key}</Kbd>
                </Table.Th>
                <Table.Td>{does}</Table.Td>
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
        <Switch
          label="Use single-key shortcuts"
          checked={on}
          onChange={(event) => setOn(event.currentTarget.checked)}
        />
      </Stack>
    </Modal>
  );
}
