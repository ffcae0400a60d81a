import { BaseSequencer, type TestSpecification } from "vitest/node";

const slow = /conformance|differential|ordinary|cli\//;

/** Starts the slow files first. By size they would come last, and leave the other workers idle. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId, project }: TestSpecification) =>
      project.name === "main" ? Number(!slow.test(moduleId)) : 2;
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
