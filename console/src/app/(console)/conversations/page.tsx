export { ConversationsPage as default } from "@/conversations/ConversationsPage";
