import ipaddr from "ipaddr.js";

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** Whether an IP address is on the open internet. One that wraps an IPv4 address is judged by that. */
export function isPublic(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (parsed instanceof ipaddr.IPv4) return parsed.range() === "unicast";
  if (parsed.match(NAT64)) return isPublic(parsed.toByteArray().slice(-4).join("."));
  return parsed.match(GLOBAL_UNICAST) && parsed.range() === "unicast";
}

/** Whether `allowPrivateHosts` has the URL's host, alone or with its port. */
export function isListed({ hostname, port, protocol }: URL, hosts: readonly string[]): boolean {
  const names = [hostname, unbracketed(hostname), `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  return hosts.some((host) => names.includes(host.toLowerCase()));
}

export const unbracketed = (hostname: string): string => hostname.replace(/^\[(.*)\]$/, "$1");
