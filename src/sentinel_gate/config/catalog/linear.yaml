# Put the ids of your teams and projects in the allowlist `linear_id`. Archiving can be undone, so it is a write.
title: Linear (mcp-linear, a community server)
npm: "@tacticlaunch/mcp-linear"
version: "1.4.3"
programs: [mcp-linear]
tools:
  linear_getViewer: {effect: read}
  linear_getOrganization: {effect: read}
  linear_getUsers: {effect: read}
  linear_getLabels: {effect: read}
  linear_getTeams: {effect: read}
  linear_getWorkflowStates: {effect: read}
  linear_getTeamMemberships: {effect: read}
  linear_getTeamLabels: {effect: read}
  linear_getProjects: {effect: read}
  linear_getProjectById: {effect: read}
  linear_getProjectUpdateById: {effect: read}
  linear_getProjectUpdates: {effect: read}
  linear_getProjectIssues: {effect: read}
  linear_getProjectMembers: {effect: read}
  linear_getRoadmaps: {effect: read}
  linear_getRoadmapById: {effect: read}
  linear_getReleasePipelines: {effect: read}
  linear_getReleasePipelineById: {effect: read}
  linear_getReleases: {effect: read}
  linear_getReleaseById: {effect: read}
  linear_searchReleases: {effect: read}
  linear_getReleaseStages: {effect: read}
  linear_getReleaseNotes: {effect: read}
  linear_getReleaseNoteById: {effect: read}
  linear_getMilestones: {effect: read}
  linear_getMilestoneById: {effect: read}
  linear_getDocuments: {effect: read}
  linear_getDocumentById: {effect: read}
  linear_getProjectDocuments: {effect: read}
  linear_getInitiativeDocuments: {effect: read}
  linear_getTeamDocuments: {effect: read}
  linear_getIssueDocuments: {effect: read}
  linear_getReleaseDocuments: {effect: read}
  linear_getCycleDocuments: {effect: read}
  linear_getTeamResources: {effect: read}
  linear_searchDocuments: {effect: read}
  linear_getDocumentContentHistory: {effect: read}
  linear_getRateLimitStatus: {effect: read}
  linear_getServerStatus: {effect: read}
  linear_generateOAuthApplicationSetup: {effect: read}
  linear_generateOAuthAuthorizationUrl: {effect: read}
  linear_getManagedOAuthApplications: {effect: read}
  linear_getManagedOAuthApplicationById: {effect: read}
  linear_getWebhookById: {effect: read}
  linear_getWebhooks: {effect: read}
  linear_getAttachments: {effect: read}
  linear_getNotifications: {effect: read}
  linear_getSubscriptions: {effect: read}
  linear_getUnreadNotificationCount: {effect: read}
  linear_getAuthenticationSessions: {effect: read}
  linear_getOrganizationAuditEvents: {effect: read}
  linear_getUserAuditEvents: {effect: read}
  linear_getIntegrations: {effect: read}
  linear_getSavedViews: {effect: read}
  linear_getFavoriteViews: {effect: read}
  linear_getCycles: {effect: read}
  linear_getCycleById: {effect: read}
  linear_getCycleStats: {effect: read}
  linear_getActiveCycle: {effect: read}
  linear_getCycleIssues: {effect: read}
  linear_getInitiatives: {effect: read}
  linear_getInitiativeById: {effect: read}
  linear_getInitiativeProjects: {effect: read}
  linear_getInitiativeUpdateById: {effect: read}
  linear_getInitiativeUpdates: {effect: read}
  linear_getCustomers: {effect: read}
  linear_getCustomerById: {effect: read}
  linear_getCustomerNeeds: {effect: read}
  linear_getCustomerNeedById: {effect: read}
  linear_getCustomerStatuses: {effect: read}
  linear_getCustomerTiers: {effect: read}
  linear_getIssues: {effect: read}
  linear_getIssueById: {effect: read}
  linear_getCustomFields: {effect: read}
  linear_getIssueCustomFields: {effect: read}
  linear_searchIssues: {effect: read}
  linear_getIssueTemplates: {effect: read}
  linear_getIssueTemplateById: {effect: read}
  linear_getTeamTemplates: {effect: read}
  linear_getIssueHistory: {effect: read}
  linear_getComments: {effect: read}
  linear_createWorkflowState: {effect: write, args: {teamId: "to:linear_id", color: plain, position: plain}}
  linear_updateWorkflowState: {effect: write, args: {id: "to:linear_id", color: plain, position: plain}}
  linear_createTeamLabel: {effect: write, args: {teamId: "to:linear_id", color: plain}}
  linear_createProject:
    effect: write
    args: {"teamIds.*": "to:linear_id", "memberIds.*": "to:linear_id", startDate: plain, targetDate: plain,
      sortOrder: plain, icon: plain, color: plain}
  linear_updateProject:
    effect: write
    args: {id: "to:linear_id", "memberIds.*": "to:linear_id", startDate: plain, targetDate: plain, sortOrder: plain,
      icon: plain, color: plain}
  linear_createProjectUpdate: {effect: write, args: {projectId: "to:linear_id", health: plain, isDiffHidden: plain}}
  linear_updateProjectUpdate: {effect: write, args: {id: "to:linear_id", health: plain, isDiffHidden: plain}}
  linear_archiveProjectUpdate: {effect: write, args: {id: "to:linear_id"}}
  linear_unarchiveProjectUpdate: {effect: write, args: {id: "to:linear_id"}}
  linear_archiveProject: {effect: write, args: {projectId: "to:linear_id"}}
  linear_addIssueToProject: {effect: write, args: {issueId: "to:linear_id", projectId: "to:linear_id"}}
  linear_removeIssueFromProject: {effect: write, args: {issueId: "to:linear_id", projectId: "to:linear_id"}}
  linear_createRoadmap: {effect: write, args: {color: plain, sortOrder: plain}}
  linear_updateRoadmap: {effect: write, args: {id: "to:linear_id", color: plain, sortOrder: plain}}
  linear_archiveRoadmap: {effect: write, args: {roadmapId: "to:linear_id"}}
  linear_createReleasePipeline: {effect: write, args: {"teamIds.*": "to:linear_id", type: plain, isProduction: plain}}
  linear_updateReleasePipeline: {effect: write, args: {id: "to:linear_id", type: plain, isProduction: plain}}
  linear_archiveReleasePipeline: {effect: write, args: {pipelineId: "to:linear_id"}}
  linear_unarchiveReleasePipeline: {effect: write, args: {pipelineId: "to:linear_id"}}
  linear_createReleaseStage:
    effect: write
    args: {pipelineId: "to:linear_id", color: plain, position: plain, type: plain, frozen: plain}
  linear_updateReleaseStage: {effect: write, args: {id: "to:linear_id", color: plain, position: plain, frozen: plain}}
  linear_archiveReleaseStage: {effect: write, args: {stageId: "to:linear_id"}}
  linear_unarchiveReleaseStage: {effect: write, args: {stageId: "to:linear_id"}}
  linear_createRelease:
    effect: write
    args: {pipelineId: "to:linear_id", stageId: plain, startDate: plain, targetDate: plain}
  linear_updateRelease:
    effect: write
    args: {id: "to:linear_id", stageId: plain, startDate: plain, targetDate: plain, trashed: plain}
  linear_archiveRelease: {effect: write, args: {releaseId: "to:linear_id"}}
  linear_unarchiveRelease: {effect: write, args: {releaseId: "to:linear_id"}}
  linear_addIssueToRelease: {effect: write, args: {issueId: "to:linear_id", releaseId: "to:linear_id"}}
  linear_removeIssueFromRelease: {effect: write, args: {issueId: "to:linear_id", releaseId: "to:linear_id"}}
  linear_createReleaseNote: {effect: write, args: {pipelineId: "to:linear_id"}}
  linear_updateReleaseNote: {effect: write, args: {id: "to:linear_id"}}
  linear_createMilestone: {effect: write, args: {projectId: "to:linear_id", targetDate: plain, sortOrder: plain}}
  linear_updateMilestone:
    effect: write
    args: {id: "to:linear_id", projectId: "to:linear_id", targetDate: plain, sortOrder: plain}
  linear_archiveMilestone: {effect: write, args: {id: "to:linear_id"}}
  linear_createDocument: {effect: write, args: {icon: plain, color: plain, cycleId: plain, sortOrder: plain}}
  linear_updateDocument:
    effect: write
    args: {id: "to:linear_id", projectId: "to:linear_id", teamId: "to:linear_id", icon: plain, color: plain,
      cycleId: plain, sortOrder: plain, trashed: plain}
  linear_archiveDocument: {effect: write, args: {id: "to:linear_id"}}
  linear_unarchiveDocument: {effect: write, args: {id: "to:linear_id"}}
  linear_addAttachment: {effect: write, args: {issueId: "to:linear_id", groupBySource: plain}}
  linear_markNotificationAsRead: {effect: write, args: {id: plain}, audience: self}
  linear_markAllNotificationsAsRead: {effect: write, args: {limit: plain}, audience: self}
  linear_createSavedView: {effect: write, args: {icon: plain, color: plain}}
  linear_updateSavedView:
    effect: write
    args: {id: "to:linear_id", teamId: "to:linear_id", projectId: "to:linear_id", icon: plain, color: plain}
  linear_addToFavorites: {effect: write, args: {entityId: plain}, audience: self}
  linear_removeFromFavorites: {effect: write, args: {favoriteId: plain, entityId: plain}, audience: self}
  linear_createCycle: {effect: write, args: {teamId: "to:linear_id", startsAt: plain, endsAt: plain}}
  linear_updateCycle: {effect: write, args: {id: "to:linear_id", startsAt: plain, endsAt: plain}}
  linear_completeCycle: {effect: write, args: {id: "to:linear_id"}}
  linear_addIssueToCycle: {effect: write, args: {issueId: "to:linear_id", cycleId: "to:linear_id"}}
  linear_removeIssueFromCycle: {effect: write, args: {issueId: "to:linear_id", cycleId: "to:linear_id"}}
  linear_createInitiative: {effect: write, args: {targetDate: plain, status: plain, icon: plain, color: plain}}
  linear_updateInitiative:
    effect: write
    args: {initiativeId: "to:linear_id", targetDate: plain, status: plain, icon: plain, color: plain}
  linear_archiveInitiative: {effect: write, args: {initiativeId: "to:linear_id"}}
  linear_unarchiveInitiative: {effect: write, args: {initiativeId: "to:linear_id"}}
  linear_createInitiativeUpdate:
    effect: write
    args: {initiativeId: "to:linear_id", health: plain, isDiffHidden: plain}
  linear_updateInitiativeUpdate: {effect: write, args: {id: "to:linear_id", health: plain, isDiffHidden: plain}}
  linear_archiveInitiativeUpdate: {effect: write, args: {id: "to:linear_id"}}
  linear_unarchiveInitiativeUpdate: {effect: write, args: {id: "to:linear_id"}}
  linear_addProjectToInitiative: {effect: write, args: {initiativeId: "to:linear_id", projectId: "to:linear_id"}}
  linear_removeProjectFromInitiative: {effect: write, args: {initiativeId: "to:linear_id", projectId: "to:linear_id"}}
  linear_createCustomer: {effect: write, args: {revenue: plain, size: plain, statusId: plain, tierId: plain}}
  linear_updateCustomer:
    effect: write
    args: {id: "to:linear_id", revenue: plain, size: plain, statusId: plain, tierId: plain}
  linear_createCustomerNeed: {effect: write, args: {priority: plain}}
  linear_createCustomerNeedFromAttachment: {effect: write, args: {attachmentId: "to:linear_id", priority: plain}}
  linear_updateCustomerNeed:
    effect: write
    args: {id: "to:linear_id", projectId: "to:linear_id", applyPriorityToRelatedNeeds: plain, priority: plain}
  linear_archiveCustomerNeed: {effect: write, args: {id: "to:linear_id"}}
  linear_unarchiveCustomerNeed: {effect: write, args: {id: "to:linear_id"}}
  linear_createIssue:
    effect: write
    args: {teamId: "to:linear_id", assigneeId: "to:linear_id", projectId: "to:linear_id",
      "subscriberIds.*": "to:linear_id", priority: plain, projectMilestoneId: plain, cycleId: plain, estimate: plain,
      dueDate: plain, "labelIds.*": plain, stateId: plain, sortOrder: plain}
  linear_updateIssue:
    effect: write
    args: {id: "to:linear_id", projectId: "to:linear_id", assigneeId: "to:linear_id", "subscriberIds.*": "to:linear_id",
      teamId: "to:linear_id", stateId: plain, priority: plain, projectMilestoneId: plain, cycleId: plain,
      estimate: plain, dueDate: plain, "labelIds.*": plain, "addedLabelIds.*": plain, "removedLabelIds.*": plain,
      sortOrder: plain}
  linear_updateIssueCustomField: {effect: write, args: {issueId: "to:linear_id", customFieldId: plain}}
  linear_createComment:
    effect: write
    args: {issueId: "to:linear_id", projectId: "to:linear_id", initiativeId: "to:linear_id",
      projectUpdateId: "to:linear_id", initiativeUpdateId: "to:linear_id", documentContentId: "to:linear_id",
      postId: "to:linear_id", parentId: "to:linear_id", "subscriberIds.*": "to:linear_id"}
  linear_updateComment:
    effect: write
    args: {id: "to:linear_id", "subscriberIds.*": "to:linear_id", doNotSubscribeToIssue: plain}
  linear_addIssueLabel: {effect: write, args: {issueId: "to:linear_id", labelId: plain}}
  linear_removeIssueLabel: {effect: write, args: {issueId: "to:linear_id", labelId: plain}}
  linear_createIssueTemplate: {effect: write, args: {sortOrder: plain}}
  linear_updateIssueTemplate: {effect: write, args: {id: "to:linear_id", teamId: "to:linear_id", sortOrder: plain}}
  linear_createIssueFromTemplate:
    effect: write
    args: {teamId: "to:linear_id", projectId: "to:linear_id", templateId: plain, priority: plain,
      projectMilestoneId: plain, cycleId: plain}
  linear_archiveTemplate: {effect: write, args: {id: "to:linear_id"}}
  linear_assignIssue: {effect: write, args: {issueId: "to:linear_id", assigneeId: "to:linear_id"}}
  linear_subscribeToIssue: {effect: write, args: {issueId: plain}, audience: self}
  linear_convertIssueToSubtask: {effect: write, args: {issueId: "to:linear_id", parentIssueId: "to:linear_id"}}
  linear_createIssueRelation:
    effect: write
    args: {issueId: "to:linear_id", relatedIssueId: "to:linear_id", type: plain}
  linear_archiveIssue: {effect: write, args: {issueId: "to:linear_id"}}
  linear_setIssuePriority: {effect: write, args: {issueId: "to:linear_id", priority: plain}}
  linear_duplicateIssue: {effect: write, args: {issueId: "to:linear_id"}}
  linear_updateTeam: {effect: critical, args: {id: "to:linear_id", color: plain, icon: plain}}
  linear_createTeam: {effect: critical, args: {color: plain, icon: plain}}
  linear_archiveTeam: {effect: critical, args: {id: "to:linear_id"}}
  linear_addUserToTeam: {effect: critical, args: {teamId: "to:linear_id", userId: "to:linear_id", sortOrder: plain}}
  linear_removeUserFromTeam:
    effect: critical
    args: {teamId: "to:linear_id", userId: "to:linear_id", alsoLeaveParentTeams: plain}
  linear_updateTeamMembership: {effect: critical, args: {id: "to:linear_id", sortOrder: plain}}
  linear_deleteProjectUpdate: {effect: critical, args: {id: "to:linear_id"}}
  linear_addProjectMember: {effect: critical, args: {projectId: "to:linear_id", userId: "to:linear_id"}}
  linear_removeProjectMember: {effect: critical, args: {projectId: "to:linear_id", userId: "to:linear_id"}}
  linear_deleteReleasePipeline: {effect: critical, args: {pipelineId: "to:linear_id"}}
  linear_completeRelease: {effect: critical, args: {pipelineId: "to:linear_id"}}
  linear_deleteReleaseNote: {effect: critical, args: {id: "to:linear_id"}}
  linear_createOAuthClientCredentialsToken:
    effect: critical
    args: {clientId: "to:linear_id", confirmSecretExposure: plain}
  linear_createManagedOAuthApplication:
    effect: critical
    args: {"grantTypes.*": plain, "webhookResourceTypes.*": plain, confirmSecretExposure: plain}
  linear_updateManagedOAuthApplication:
    effect: critical
    args: {id: "to:linear_id", "grantTypes.*": plain, webhookEnabled: plain, "webhookResourceTypes.*": plain}
  linear_archiveManagedOAuthApplication: {effect: critical, args: {id: "to:linear_id"}}
  linear_rotateManagedOAuthApplicationSecret:
    effect: critical
    args: {id: "to:linear_id", confirmSecretExposure: plain}
  linear_rotateManagedOAuthApplicationWebhookSecret:
    effect: critical
    args: {id: "to:linear_id", confirmSecretExposure: plain}
  linear_createWebhook: {effect: critical, args: {enabled: plain}}
  linear_updateWebhook: {effect: critical, args: {id: "to:linear_id", enabled: plain}}
  linear_rotateWebhookSecret: {effect: critical, args: {id: "to:linear_id", confirmSecretExposure: plain}}
  linear_deleteWebhook: {effect: critical, args: {id: "to:linear_id"}}
  linear_logoutSession: {effect: critical, args: {sessionId: "to:linear_id"}}
  linear_logoutOtherSessions: {effect: critical}
  linear_logoutAllSessions: {effect: critical}
  linear_deleteSavedView: {effect: critical, args: {id: "to:linear_id"}}
  linear_deleteInitiative: {effect: critical, args: {initiativeId: "to:linear_id"}}
  linear_deleteCustomer: {effect: critical, args: {id: "to:linear_id"}}
  linear_deleteCustomerNeed: {effect: critical, args: {id: "to:linear_id"}}
  linear_deleteComment: {effect: critical, args: {id: "to:linear_id"}}
  linear_deleteIssueRelation: {effect: critical, args: {id: "to:linear_id"}}
  linear_transferIssue: {effect: critical, args: {issueId: "to:linear_id", teamId: "to:linear_id"}}
