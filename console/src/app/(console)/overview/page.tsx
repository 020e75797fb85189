export { OverviewPage as default } from "@/overview/OverviewPage";
