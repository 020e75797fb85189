"use client";

import { Button, Text } from "@mantine/core";
import { Doorstep } from "@/shell/Doorstep";

export default function NotFound() {
  return (
    <Doorstep title="No such page">
      <Text c="dimmed">The address may be mistyped, or cut short.</Text>
      <Button component="a" href="/">
        Go to the console
      </Button>
    </Doorstep>
  );
}
