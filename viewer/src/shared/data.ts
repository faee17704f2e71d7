/** Unpacks the JSON that cli/page/page.c put in the page. */
export async function readData<Data>(): Promise<Data> {
  const element = document.getElementById("data")!;
  element.remove();
  const text = atob(element.textContent);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const json = new Response(packed).body!.pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(json).json()) as Data;
}
