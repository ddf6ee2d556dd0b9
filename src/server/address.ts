export const bindAddress = (bind: string): string =>
  bind === "loopback" ? "127.0.0.1" : bind === "lan" ? "0.0.0.0" : bind;

/** The host part of a URL by which this machine reaches a gateway with that `gateway.bind`. */
export function hostToReach(bind: string): string {
  const address = bindAddress(bind);
  if (address === "0.0.0.0" || address === "::") return "127.0.0.1";
  return address.includes(":") ? `[${address}]` : address;
}

/** A browser sends no fragment to any server, so the token stays out of access logs. */
export const consoleLink = (url: string, token: string): string => `${url}/#token=${encodeURIComponent(token)}`;
