export { SignedIn as default } from "@/shell/SignedIn";
