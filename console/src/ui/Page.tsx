import { ChevronLeft } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "./Link";
import styles from "./ui.module.css";

interface Props {
  title: ReactNode;
  about?: ReactNode;
  back?: ComponentProps<typeof Link>;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, about, back, actions, children }: Props) {
  return (
    <div className={styles.page}>
      <header className={styles.pageHead}>
        <div>
          {back && <Back {...back} />}
          <h1>{title}</h1>
          {about && <div className="muted">{about}</div>}
        </div>
        {actions && <div className={styles.actions}>{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Back({ children, ...link }: ComponentProps<typeof Link>) {
  return (
    <Link className={styles.back} {...link}>
      <ChevronLeft size={15} />
      {children}
    </Link>
  );
}

export interface Tab {
  /** The address's `tab`. The first has none. */
  id?: string;
  label: string;
  count?: ReactNode;
}

export function Tabs({ page, tabs, current }: { page: `/${string}/`; tabs: Tab[]; current?: string }) {
  return (
    <nav className={styles.tabs} aria-label="Sections">
      {tabs.map(({ id, label, count }) => (
        <Link key={label} to={page} params={{ tab: id }} aria-current={id === current ? "page" : undefined}>
          {label}
          {count ? <span className={styles.count}>{count}</span> : null}
        </Link>
      ))}
    </nav>
  );
}
