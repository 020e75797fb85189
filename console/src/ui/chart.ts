/** The look that every chart shares, as properties for Recharts' parts. */

export const AXIS = { tickLine: false, axisLine: false, tick: { fill: "var(--muted)", fontSize: 11 } };

export const GRID = { vertical: false, stroke: "var(--line)" };

export const TOOLTIP = {
  isAnimationActive: false,
  separator: ": ",
  cursor: { fill: "var(--sunken)", stroke: "var(--line)" },
  itemStyle: { color: "var(--ink)", padding: 0 },
  labelStyle: { color: "var(--muted)", marginBottom: 2 },
  contentStyle: { background: "var(--surface)", border: "1px solid var(--line-strong)", borderRadius: 6, fontSize: 12 },
};

export const MARGIN = { top: 8, right: 8, bottom: 0, left: 0 };
