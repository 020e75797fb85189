import styles from "./shell.module.css";

export function Brand() {
  return (
    <div className={styles.brand}>
      {/* The same file as the tab's icon. */}
      <img src="/icon.svg" alt="" width={22} height={22} />
      Sentinel
    </div>
  );
}
