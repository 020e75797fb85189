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

interface SearchProps {
  name: string;
  label: string;
  maxLength?: number;
  /** It applies on Enter, or when it is left or emptied, and not while it is typed. */
  onEnter?: boolean;
  /** Whether `/` goes to it. */
  shortcut?: boolean;
}

/** A field whose text is kept in the address, under `name`. */
export function SearchField({ name, label, maxLength = 200, onEnter, shortcut = true }: SearchProps) {
  const applied = useParams()[name] ?? "";
  const [typed, setTyped] = useState(applied);
  const field = useRef<HTMLInputElement>(null);
  const apply = useDebouncedCallback((text: string) => setParams({ [name]: text.trim() }, "replaceState"), 250);
  function applyNow() {
    apply.cancel();
    if (typed.trim() !== applied) setParams({ [name]: typed.trim() });
  }
  useShortcuts(shortcut ? { "/": () => field.current?.focus() } : {});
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
      aria-keyshortcuts={shortcut ? "/" : undefined}
      placeholder={label}
      maxLength={maxLength}
      leftSection={<Search size={14} />}
      value={typed}
      onChange={({ currentTarget: { value } }) => {
        setTyped(value);
        if (!onEnter || !value) apply(value);
      }}
      onKeyDown={(event) => event.key === "Enter" && applyNow()}
      onBlur={onEnter ? applyNow : undefined}
    />
  );
}

/** Whether any of `texts` holds the search, in any letter case. */
export function matches(search: string | undefined, ...texts: (string | null | undefined)[]): boolean {
  const wanted = (search ?? "").toLowerCase();
  return texts.some((text) => text?.toLowerCase().includes(wanted));
}
