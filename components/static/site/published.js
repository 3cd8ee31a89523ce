// The files that `building.py` wrote.
const { version } = document.querySelector("main").dataset;

export const addressOf = (name) => new URL(`${name}?${version}`, document.baseURI).href;

/** Fetch one, unpacked. It is null if the site has none. A failure of the network is thrown. */
export async function fetched(name) {
  const response = await fetch(addressOf(name));
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(response.statusText);
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip")));
}

export const read = async (name) => (await fetched(`${name}.dat`))?.json();
