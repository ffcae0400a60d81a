// The service serves the library's own file under this name, because a browser cannot import a bare package name.
export { createParser } from "eventsource-parser";
