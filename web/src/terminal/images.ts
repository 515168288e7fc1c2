import { toBase64 } from "../base64";
import { ask } from "../hub";
import { toast } from "../notifications";
import type { ImageKind } from "../wire/ImageKind";

const MAX_IMAGE_BYTES = 10 << 20;
const KINDS: ImageKind[] = ["png", "jpeg", "gif", "webp"];

/** Puts each image on the tab's machine, and gives `type` its path there, as a shell would read it. */
export async function upload(id: string, files: File[], type: (text: string) => void) {
  for (const file of files) {
    const kind = KINDS.find((each) => file.type === `image/${each}`);
    if (!kind || file.size > MAX_IMAGE_BYTES) {
      return toast(
        `${file.name} was not sent. Use a PNG, JPEG, GIF or WebP image of up to 10 MiB.`,
        "error",
      );
    }
    const answer = await ask({
      type: "paste_image",
      label: id,
      kind,
      base64: await toBase64(file),
    });
    if (answer.type === "failed") return toast(answer.message, "error");
    if (answer.type === "text") type(`${answer.text.replace(/[^\p{L}\p{N}/._-]/gu, "\\$&")} `);
  }
}
