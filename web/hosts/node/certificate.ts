// Makes the self-signed certificate of a port. Node can sign and read certificates, but has nothing that writes one.

import { builtin, type NodeBuffer } from "./builtins.ts";

const day = 24 * 60 * 60 * 1000;

/** The certificate is its own authority, and is valid for localhost, 127.0.0.1 and ::1. */
export function selfSigned(): { key: string; cert: string } {
  const { generateKeyPairSync, randomBytes, sign, X509Certificate } = builtin("crypto");
  const { Buffer } = builtin("buffer");

  function der(tag: number, ...parts: (string | ArrayLike<number>)[]): NodeBuffer {
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    const size = content.length;
    const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
    return Buffer.concat([Buffer.from([tag, ...length]), content]);
  }
  const sequence = (...parts: NodeBuffer[]) => der(0x30, ...parts);
  const oid = (...bytes: number[]) => der(0x06, bytes);
  const utcTime = (ms: number) => der(0x17, new Date(ms).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, ""));
  const extension = (number: number, value: NodeBuffer) => sequence(oid(0x55, 0x1d, number), der(0x04, value));

  const ecdsaWithSha256 = sequence(oid(0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03, 0x02));
  const commonName = sequence(der(0x31, sequence(oid(0x55, 0x04, 0x03), der(0x0c, "kubepen"))));
  const isAuthority = extension(19, sequence(der(0x01, [0xff])));
  const ipv6Loopback = [...new Array<number>(15).fill(0), 1];
  const addresses = extension(17, sequence(der(0x82, "localhost"), der(0x87, [127, 0, 0, 1]), der(0x87, ipv6Loopback)));

  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  // A test may have set `Date` to another time, which no client's check goes by.
  const now = builtin("perf_hooks").performance.timeOrigin;
  const version3 = der(0xa0, der(0x02, [2]));
  const serialNumber = der(0x02, [1], randomBytes(15));
  const signed = sequence(
    version3,
    serialNumber,
    ecdsaWithSha256,
    commonName,
    sequence(utcTime(now - day), utcTime(now + 365 * day)),
    commonName,
    Buffer.from(publicKey.export({ type: "spki", format: "der" })),
    der(0xa3, sequence(isAuthority, addresses)),
  );
  const certificate = sequence(signed, ecdsaWithSha256, der(0x03, [0], sign("sha256", signed, privateKey)));
  return {
    key: privateKey.export({ type: "pkcs8", format: "pem" }),
    cert: new X509Certificate(certificate).toString(),
  };
}
