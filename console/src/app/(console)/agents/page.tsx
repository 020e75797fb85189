export { AgentsPage as default } from "@/agents/AgentsPage";
