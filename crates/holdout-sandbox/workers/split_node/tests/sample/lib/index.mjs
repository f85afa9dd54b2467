import shop from "./index.cjs";

export const { Cart } = shop;
export const openedAt = await new Promise((resolve) => setTimeout(resolve, 1, "nine"));
export default "the ES module";
