// Unpacks brotli as it arrives. Browsers do so only for a host that sets Content-Encoding, which a static one does not.

import init, { BrotliStreamResultCode, DecompressStream } from "brotli-dec-wasm/web";
import { fetchFile } from "../download.ts";
import type { Bytes } from "../protocol.ts";

export async function unbrotli(packed: ReadableStream<Bytes>, decoderURL: string): Promise<ReadableStream<Bytes>> {
  await init({ module_or_path: await (await fetchFile(decoderURL, "Kubepen's terminal")).arrayBuffer() });
  const decoder = new DecompressStream();
  let code = BrotliStreamResultCode.NeedsMoreInput;
  return packed.pipeThrough(
    new TransformStream<Bytes, Bytes>({
      transform(chunk, unpacked) {
        let rest = chunk;
        do {
          const result = decoder.decompress(rest, 1 << 20);
          unpacked.enqueue(result.buf as Bytes);
          [code, rest] = [result.code, rest.subarray(result.input_offset)];
          result.free();
        } while (code === BrotliStreamResultCode.NeedsMoreOutput);
      },
      flush() {
        decoder.free();
        if (code !== BrotliStreamResultCode.ResultSuccess) throw new Error("The file ends too soon.");
      },
    }),
  );
}
