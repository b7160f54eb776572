/** Whether only this machine can reach a host name or an address. One of IPv6 may be in brackets. */
export const isLoopback = (host: string): boolean => /^(127(\.\d+){3}|localhost|::1|\[::1\])$/.test(host);
