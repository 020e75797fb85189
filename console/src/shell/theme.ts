import { createTheme, type CSSVariablesResolver, type MantineColorsTuple } from "@mantine/core";

const ramp = (shades: string) => shades.split(" ") as unknown as MantineColorsTuple;

export const theme = createTheme({
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  fontFamilyMonospace: "var(--mono)",
  fontSizes: { xs: "0.75rem", sm: "0.85rem", md: "0.95rem" },
  primaryColor: "brand",
  primaryShade: 7,
  colors: {
    brand: ramp("#eceefc #dadefa #b9c0f5 #a3acff #8590ee #6a76e3 #5562d9 #4653d0 #3a45b4 #2f3893"),
    red: ramp("#fdecec #fbd9da #f6b3b6 #ff9598 #ea6f75 #e0585f #d03c45 #c22b35 #a72029 #861920"),
    dark: ramp("#e7e9ee #c3c8d2 #9ca4b4 #737c8e #414857 #282d38 #1d212a #161920 #12141a #0e1015"),
  },
  defaultRadius: 6,
  cursorType: "pointer",
  respectReducedMotion: true,
  components: {
    Modal: {
      defaultProps: {
        centered: true,
        overlayProps: { backgroundOpacity: 0.4 },
        closeButtonProps: { "aria-label": "Close" },
        transitionProps: { duration: 0 },
      },
      styles: { title: { fontWeight: 600, fontSize: "1rem" } },
    },
    Drawer: {
      defaultProps: { closeButtonProps: { "aria-label": "Close" }, transitionProps: { duration: 0 } },
      styles: { title: { fontWeight: 600, fontSize: "1rem" } },
    },
    Notification: { defaultProps: { closeButtonProps: { "aria-label": "Dismiss" }, withBorder: true } },
    Button: { styles: { root: { fontWeight: 550 } } },
    Text: { defaultProps: { size: "sm" } },
  },
});

// Mantine's components take the console's own tokens, which are in globals.css.
const tokens = {
  "--mantine-color-body": "var(--surface)",
  "--mantine-color-text": "var(--ink)",
  "--mantine-color-dimmed": "var(--muted)",
  "--mantine-color-placeholder": "var(--muted)",
  "--mantine-color-error": "var(--bad)",
  "--mantine-color-default-border": "var(--line-strong)",
  "--mantine-color-brand-light-color": "var(--accent)",
  "--mantine-color-red-light-color": "var(--bad)",
};

export const variables: CSSVariablesResolver = () => ({ variables: {}, light: tokens, dark: tokens });
