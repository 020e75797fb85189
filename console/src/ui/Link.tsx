import NextLink from "next/link";
import { usePathname } from "next/navigation";
import type { ComponentProps } from "react";
import { href, type Params } from "./address";

interface Props extends Omit<ComponentProps<typeof NextLink>, "href"> {
  /** One of the console's pages. Data goes in `params`, so it can never choose where a link leads. */
  to: `/${string}/`;
  params?: Params;
}

export function Link({ to, params, ...rest }: Props) {
  const here = usePathname();
  const address = href(to, params);
  return (
    <NextLink
      href={address}
      prefetch={false}
      onNavigate={(event) => {
        if (to !== here) return;
        // Within a page there is nothing to fetch, so this also works while the server is away.
        event.preventDefault();
        history.pushState(null, "", address);
        if (rest.scroll !== false) scrollTo(0, 0);
      }}
      {...rest}
    />
  );
}
