export { PolicyPage as default } from "@/policy/PolicyPage";
