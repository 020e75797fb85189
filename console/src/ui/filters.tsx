import { SegmentedControl, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { Search } from "lucide-react";
import { useEffect, useRef, useState, type ComponentProps, type ReactNode } from "react";
import { setParams, useParams } from "./address";
import { sentence } from "./format";
import { useShortcuts } from "./shortcuts";
import styles from "./ui.module.css";

/** Options for a select, after one that stands for all. */
export function choices(any: string, values: readonly string[], label: (value: string) => string = sentence) {
  return [{ value: "", label: any }, ...values.map((value) => ({ value, label: label(value) }))];
}

/** The fields above a table. */
export function Filters({ children }: { children: ReactNode }) {
  return (
    <div role="search" className={styles.filters}>
      {children}
    </div>
  );
}

interface SegmentsProps {
  name: string;
  label: string;
  data: ComponentProps<typeof SegmentedControl>["data"];
  value: string | undefined;
}

/** A choice among a few, which is kept in the address under `name`. */
export function Segments({ name, label, data, value = "" }: SegmentsProps) {
  const choose = (chosen: string) => setParams({ [name]: chosen });
  return <SegmentedControl size="xs" aria-label={label} data={data} value={value} onChange={choose} />;
}

/** A field whose text is kept in the address, under `name`. */
export function SearchField({ name, label }: { name: string; label: string }) {
  const applied = useParams()[name] ?? "";
  const [typed, setTyped] = useState(applied);
  const field = useRef<HTMLInputElement>(null);
  const apply = useDebouncedCallback((text: string) => setParams({ [name]: text.trim() }, "replaceState"), 250);
  useShortcuts({ "/": () => field.current?.focus() });
  useEffect(() => {
    if (document.activeElement !== field.current) setTyped(applied);
  }, [applied]);
  return (
    <TextInput
      ref={field}
      type="search"
      size="xs"
      className={styles.search}
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={label}
      maxLength={200}
      leftSection={<Search size={14} />}
      value={typed}
      onChange={({ currentTarget: { value } }) => {
        setTyped(value);
        apply(value);
      }}
    />
  );
}

/** Whether any of `texts` holds the search, in any letter case. */
export function matches(search: string | undefined, ...texts: (string | null | undefined)[]): boolean {
  const wanted = (search ?? "").toLowerCase();
  return texts.some((text) => text?.toLowerCase().includes(wanted));
}
