/* A stage is an empty root folder with a made-up /proc and clock, on which one scene is played. */
#pragma once

#include "views.h"

#include "probe/probe.h"

/* Enters a new stage for good, so call it in a child. */
void stage_enter(void);
/* Takes a step such as "/etc/os-release = text". Returns false if it is malformed. */
bool stage_edit_file(const char *step);
/* Ends the scene unless that holds. An assertion would jump back into cmocka, within the child. */
void stage_require(bool holds, const char *what);
/* The seconds since the scene began. */
double stage_clock(void);

/* Takes the steps, which " ; " divides. */
void scene_play(const char *steps);
/* Adds to what the scene shows. */
void scene_show(const char *text);
/* The facts of a scene start as those of a healthy host. */
extern struct host scene_host;
extern struct probe_request scene_request;
cJSON *json_at(cJSON *json, const char *dotted_path);
