import { Group } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { api, reply } from "@/api/client";
import { Name, Untrusted } from "@/text/Untrusted";
import { Value } from "@/text/Value";
import { Link } from "@/ui/Link";
import { Facts, Part } from "@/ui/Panel";
import { Sheet } from "@/ui/Sheet";
import { Loaded } from "@/ui/states";
import { Status } from "@/ui/Status";
import { Timestamp } from "@/ui/Time";

/** By its id, or else by its place in the chain. */
export function RecordSheet({ id, seq, onClose }: { id?: string; seq?: string; onClose: () => void }) {
  const found = useQuery({
    queryKey: ["record", id, seq],
    queryFn: () =>
      reply(
        id
          ? api.GET("/v1/audit/records/{id}", { params: { path: { id: Number(id) } } })
          : api.GET("/v1/audit/chain/{seq}", { params: { path: { seq: Number(seq) } } }),
      ),
  });
  return (
    <Sheet title="Audit record" onClose={onClose}>
      <Loaded query={found}>
        {({ actor, agent, conversation, tool, verdict, ...record }) => (
          <>
            <Facts
              facts={{
                Kind: <Name>{record.kind}</Name>,
                Time: (
                  <>
                    <Timestamp at={record.at} /> <span className="muted">({record.at})</span>
                  </>
                ),
                Verdict: verdict && <Status>{verdict}</Status>,
                Actor: actor && <Untrusted>{actor}</Untrusted>,
                Agent: agent && <Untrusted>{agent}</Untrusted>,
                Tool: tool && <Name>{tool}</Name>,
                Conversation: conversation && <Name>{conversation}</Name>,
              }}
            />
            {(actor || conversation) && (
              <Group gap="4px 20px">
                {conversation && (
                  <>
                    <Link to="/conversations/" params={{ id: conversation }}>
                      Open the conversation
                    </Link>
                    <Link to="/audit/" params={{ conversation }}>
                      Records of this conversation
                    </Link>
                  </>
                )}
                {actor && (
                  <Link to="/audit/" params={{ actor }}>
                    Records of this actor
                  </Link>
                )}
              </Group>
            )}
            <Part title="Detail">
              <Value value={record.detail} />
            </Part>
            <Part title="Place in the chain">
              {record.seq === null ? (
                "It has not been sealed yet."
              ) : (
                <Facts
                  facts={{ Number: record.seq, Hash: <Name>{record.hash}</Name>, Previous: <Name>{record.prev}</Name> }}
                />
              )}
            </Part>
          </>
        )}
      </Loaded>
    </Sheet>
  );
}
